from tests.support.brisk import brisk_keys as brisk_keys
