rankcast_module(msccl USES base io plan LIBRARIES pugixml::pugixml)
