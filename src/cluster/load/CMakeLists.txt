rankcast_module(
  USES base base/io cluster cluster/formats/astra_network cluster/formats/ns3 cluster/formats/yaml)

# Every file in presets/ becomes a preset of the same name.
include("${PROJECT_SOURCE_DIR}/cmake/Embed.cmake")
rankcast_embed(${module} presets.inc presets/*.yaml)
