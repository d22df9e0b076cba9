rankcast_test(astra_sim USES astra_sim astra base cluster engine model plan record reference workload)
