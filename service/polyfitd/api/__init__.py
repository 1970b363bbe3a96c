"""HTTP: routes, refusals, admission and observation."""
