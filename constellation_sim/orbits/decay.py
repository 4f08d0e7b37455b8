"""Find when satellites die: at their first SGP4 error or implausible radius, and for good.

SGP4 reports errors for some weeks after a decay and then stops, while its orbit swells back
through plausible sizes to absurd ones. So the answer at one time needs the history before it.
"""

from collections.abc import Mapping

import numpy as np
from sgp4.api import Satrec, SatrecArray

from constellation_sim.orbits.arrays import Flags, Floats
from constellation_sim.orbits.clock import Clock
from constellation_sim.orbits.earth import MU_KM3_S2, RADIUS_KM
from learning.units import DAY_S, HOUR_S

STEP_S = 120.0
"""Satellites are sampled at multiples of this, here and in the search for contacts."""
SAMPLES_SINCE_EPOCH = 32
LARGEST_GROWTH = 1.25
"""No real force lifts a satellite this far above the apogee that it had at its epoch."""
RISKY_PERIGEE_KM = 90


class Decay:
    """The last sample at which each satellite is alive, worked out a day at a time."""

    def __init__(self, models: Mapping[int, Satrec], node_count: int, clock: Clock) -> None:
        self._clock = clock
        self._last_alive_s = np.full(node_count, np.inf)
        self._checked_s = 0.0
        self._watched = {index: model for index, model in models.items() if _can_die(model)}
        self._check_since_epoch()

    def last_alive_s(self, until_s: float) -> Floats:
        """For every node; -inf if dead at the start. Deaths after `until_s` may read inf."""
        while self._watched and self._checked_s <= until_s:
            self._check_day(self._checked_s)
            self._checked_s += DAY_S
        return self._last_alive_s

    def _check_since_epoch(self) -> None:
        days = np.full(SAMPLES_SINCE_EPOCH, self._clock.day)
        shares = np.linspace(0, 1, SAMPLES_SINCE_EPOCH)
        for index, model in list(self._watched.items()):
            age_days = days[0] - model.jdsatepoch + self._clock.fraction - model.jdsatepochF
            errors, r_km, _ = model.sgp4_array(days, self._clock.fraction - age_days * shares)
            if _failed(errors, r_km, _ceiling_km(model)).any():
                self._bury(index, -np.inf)

    def _check_day(self, day_start_s: float) -> None:
        """Look hourly at today and tomorrow, and closely at today for those found in trouble."""
        hours = self._clock.julian(day_start_s + np.arange(0, 2 * DAY_S, HOUR_S))
        models = list(self._watched.values())
        errors, r_km, v_km_s = SatrecArray(models).sgp4(*hours)
        ceilings_km = np.array([[_ceiling_km(model)] for model in models])
        at_risk = _failed(errors, r_km, ceilings_km) | (
            _perigee_km(r_km, v_km_s) < RISKY_PERIGEE_KM
        )
        times_s = day_start_s + np.arange(STEP_S, DAY_S + STEP_S, STEP_S)
        for index in np.array(list(self._watched))[at_risk.any(axis=1)].tolist():
            model = self._watched[index]
            errors, r_km, _ = model.sgp4_array(*self._clock.julian(times_s))
            if (failed := _failed(errors, r_km, _ceiling_km(model))).any():
                self._bury(index, times_s[failed.argmax()] - STEP_S)

    def _bury(self, index: int, last_alive_s: float) -> None:
        self._last_alive_s[index] = last_alive_s
        del self._watched[index]


def _can_die(model: Satrec) -> bool:
    """Only drag, and in deep space the Moon and the Sun, lower a perigee."""
    return bool(model.bstar or model.method == "d" or model.altp * RADIUS_KM < RISKY_PERIGEE_KM)


def _ceiling_km(model: Satrec) -> float:
    return float((1 + model.alta) * RADIUS_KM * LARGEST_GROWTH)


def _failed(errors: Floats, r_km: Floats, ceiling_km: Floats | float) -> Flags:
    plausible = np.einsum("...k,...k", r_km, r_km) < ceiling_km**2
    return np.asarray((errors != 0) | ~plausible)


def _perigee_km(r_km: Floats, v_km_s: Floats) -> Floats:
    """Altitude of the perigee of the osculating orbit."""
    momentum = np.cross(r_km, v_km_s)
    unit = r_km / np.linalg.norm(r_km, axis=-1, keepdims=True)
    eccentricity = np.linalg.norm(np.cross(v_km_s, momentum) / MU_KM3_S2 - unit, axis=-1)
    return np.asarray((momentum**2).sum(axis=-1) / MU_KM3_S2 / (1 + eccentricity) - RADIUS_KM)
