from tests.hub.aggregation import package_server as package_server
from tests.hub.aggregation import server as server
from tests.hub.conftest import private_cache as private_cache
from tests.support.brisk import brisk_keys as brisk_keys
