from tests.support.server import database_url, server  # noqa: F401
