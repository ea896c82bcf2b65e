from tests.support.server import server  # noqa: F401
from tests.support.stores import database_url, postgres_url  # noqa: F401
