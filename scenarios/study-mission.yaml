# A study: how soon the fleet knows a new fault, by method and by where the relay is.
extends: live-mission

study:
  seeds: 3
  start_within_h: 24
  baseline: centralized
  target: {fleet_knows_s: 10800}
  vary:
    method: [centralized, fedavg, afdl, sketch]
  cases:
    medium orbit: {}
    low orbit:
      groups.relay.orbits: [{altitude_km: 1400, inclination_deg: 45}]
      links.access.max_range_km: 6000
    ground:
      groups.relay:
        orbits: null
        stations:
          - {name: Svalbard, latitude_deg: 78.2, longitude_deg: 15.4}
          - {name: Troll, latitude_deg: -72.0, longitude_deg: 2.5}
