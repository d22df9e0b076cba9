rankcast_module(mscclpp USES base io plan)
