from tests.support.cache_lag import no_cache_lag as no_cache_lag
