# The library, each plane and the command have a private copy of this.
add_library(sluice_base STATIC
  descriptor.cpp descriptor_passing.cpp fork.cpp limits.cpp mapping.cpp network.cpp
  port_range.cpp random.cpp signals.cpp socks.cpp spelling.cpp system_error.cpp text.cpp)
target_include_directories(sluice_base PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(sluice_base PUBLIC Threads::Threads PRIVATE ${CMAKE_DL_LIBS})
