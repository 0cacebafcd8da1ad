sluice_add_scenarios()
