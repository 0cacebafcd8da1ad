# The largest case needs 10 GiB of memory, so they run one at a time.
sluice_add_scenarios(LABEL big)
set_tests_properties(big.blocks big.metadata PROPERTIES RESOURCE_LOCK gigabytes)
