"""Clients with wrong labels, noisy sensors, upset memory or hostile intent, under any method."""
