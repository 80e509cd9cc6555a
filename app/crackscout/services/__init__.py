"""What keeps running: the station, sync, scoring, training and the onboard service."""
