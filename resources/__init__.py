"""Icons and the built-in anatomy, installed as `carpalknee_app.resources`."""
