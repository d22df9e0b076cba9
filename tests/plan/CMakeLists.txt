rankcast_test(plan USES plan)
