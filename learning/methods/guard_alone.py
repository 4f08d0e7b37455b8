"""What runs in place of any method when the data have no labels: each client fits its guard."""

from learning import Guard, Process, Satellite


def satellite(node: Satellite, options: object) -> Process[None]:
    if len(node.rows):
        mission = node.mission
        guard = yield Guard.fit(node.rows, node.validation, len(mission.classes), mission.normal)
        node.deploy(guard.densities, guard)
