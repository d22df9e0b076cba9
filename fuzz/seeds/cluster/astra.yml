topology: [Ring, Switch]
npus_count: [2, 2]
bandwidth: [100, 25]
latency: [500, 2000]
