# Each plane is a loadable module that uses only plugin_api and base.
add_subdirectory(common)
add_subdirectory(connection)
add_subdirectory(sockets)
add_subdirectory(shm)
if(Fabric_FOUND)
  add_subdirectory(rdma)
endif()
