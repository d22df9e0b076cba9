rankcast_module(USES base base/io workload workload/costs)

include("${PROJECT_SOURCE_DIR}/cmake/Embed.cmake")
rankcast_embed(${module} named_models.inc models/*.json)
rankcast_embed(${module} named_stacks.inc stacks/*.yaml)
