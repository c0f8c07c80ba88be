"""The web dashboard: one more client of the API, drawn on the server and kept live over a websocket."""
