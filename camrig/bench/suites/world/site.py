from camrig.system.locations.client import Client
from camrig.system.locations.geo import Place


def centre(client: Client, server: str) -> Place:
    """Where the cameras of that server's zone are."""
    return next(zone.at for zone in client.zones.values() if server in map(str, zone.servers))
