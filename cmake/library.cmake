# libculvert, shared and static, from the objects that the command is made of.
#
# Hidden symbols let position-independent code call and inline as a program's does, so that the
# command loses nothing by sharing them.
set_target_properties(core PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
find_package(Threads REQUIRED)
target_link_libraries(core PUBLIC Threads::Threads)

add_library(culvert-shared SHARED)
target_link_libraries(culvert-shared PRIVATE core)
target_link_options(culvert-shared PRIVATE LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map)
set_target_properties(culvert-shared PROPERTIES OUTPUT_NAME culvert VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR})

# The archive holds one object, with the static dependencies inside it and only culvert_* global.
# So it cannot clash with a host's own QuickJS, and a host's linker cannot leave out a store.
get_target_property(DEPENDENCIES core LINK_LIBRARIES)
set(ARCHIVES ${DEPENDENCIES})
list(FILTER ARCHIVES INCLUDE REGEX "\\.a$")
add_custom_command(
  OUTPUT libculvert.a
  COMMAND ${CMAKE_LINKER} -r -o libculvert.o $<TARGET_OBJECTS:core> ${ARCHIVES}
  COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=culvert_* libculvert.o
  COMMAND ${CMAKE_AR} rcs libculvert.a libculvert.o
  DEPENDS core $<TARGET_OBJECTS:core> ${ARCHIVES}
  COMMAND_EXPAND_LISTS VERBATIM)
add_custom_target(culvert-static ALL DEPENDS libculvert.a)

list(FILTER DEPENDENCIES INCLUDE REGEX "\\.so$")
list(TRANSFORM DEPENDENCIES REPLACE ".*/lib(.*)\\.so$" "\\1")
list(APPEND DEPENDENCIES ${LIBRARIES_LIBRARIES} m pthread)
list(TRANSFORM DEPENDENCIES PREPEND -l)
list(JOIN DEPENDENCIES " " PRIVATE_LIBRARIES)

# write_pkg_config(FILE INCLUDE_FOLDER LIBRARY_FOLDER)
function(write_pkg_config file includedir libdir)
  configure_file(${PROJECT_SOURCE_DIR}/cmake/culvert.pc.in ${file} @ONLY)
endfunction()
# With PKG_CONFIG_PATH=build, a host is built against the checkout.
write_pkg_config(culvert.pc ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR})

add_custom_target(library DEPENDS culvert-shared culvert-static)

foreach(example pull push)
  add_executable(example-${example} EXCLUDE_FROM_ALL examples/library/${example}.c)
  target_include_directories(example-${example} PRIVATE include)
  target_link_libraries(example-${example} PRIVATE culvert-shared)
  add_dependencies(library example-${example})
endforeach()
if(TARGET unit-tests)
  add_dependencies(unit-tests library)
endif()
