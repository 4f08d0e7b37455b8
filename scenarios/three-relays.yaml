# Three relays as regional computing centres, joined by a slow trunk. Try afdl_regional here too.
extends: afdl-relay

groups:
  relay:
    orbits: null
    walker: {planes: 1, per_plane: 3, altitude_km: 8000, inclination_deg: 50}

links:
  trunk: {between: [relay, relay], topology: ring, rate_mbps: 0.05}

method: hierfavg
