cache <- withr::local_tempdir(.local_envir = teardown_env())
withr::local_envvar(OARLOCK_CACHE = cache, R_TESTS = "", .local_envir = teardown_env())
