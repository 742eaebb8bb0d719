# What `make install` and `make deb` put in place.
include(GNUInstallDirs)

install(TARGETS culvert culvert-shared)
install(FILES ${PROJECT_BINARY_DIR}/libculvert.a TYPE LIB)
install(FILES include/culvert.h TYPE INCLUDE)

# Its paths are relative, since the prefix is chosen only when it is installed.
file(RELATIVE_PATH TO_INCLUDE ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
write_pkg_config(installed/culvert.pc "\${libdir}/${TO_INCLUDE}" "\${pcfiledir}/..")
install(FILES ${PROJECT_BINARY_DIR}/installed/culvert.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

add_custom_command(OUTPUT culvert.1.gz DEPENDS packaging/culvert.1
                   COMMAND gzip -9nc ${PROJECT_SOURCE_DIR}/packaging/culvert.1 > culvert.1.gz)
add_custom_target(manual ALL DEPENDS culvert.1.gz)
add_dependencies(library manual)
install(FILES ${PROJECT_BINARY_DIR}/culvert.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES packaging/culvert.bash RENAME culvert
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
# Debian's zsh looks in one folder under /usr, and in another under /usr/local.
install(CODE "
  set(folder site-functions)
  if(CMAKE_INSTALL_PREFIX MATCHES [[(^|/)usr/?$]] AND EXISTS /etc/debian_version)
    set(folder vendor-completions)
  endif()
  file(INSTALL [[${PROJECT_SOURCE_DIR}/packaging/culvert.zsh]] RENAME _culvert
       DESTINATION \"\${CMAKE_INSTALL_PREFIX}/${CMAKE_INSTALL_DATADIR}/zsh/\${folder}\")")
install(FILES README.md TYPE DOC)
install(DIRECTORY docs examples TYPE DOC USE_SOURCE_PERMISSIONS
        PATTERN __pycache__ EXCLUDE PATTERN *.state EXCLUDE PATTERN *.token EXCLUDE)

# yyjson and QuickJS are linked in where the system lacks them, so their terms come along.
file(READ LICENSE TERMS)
file(GLOB THEIR_TERMS .deps/src/*/*/LICENSE)
foreach(file ${THEIR_TERMS})
  file(READ ${file} text)
  string(REGEX REPLACE ".*/(.*)/LICENSE" "\\1" name ${file})
  string(APPEND TERMS "\nThis program includes ${name}:\n\n${text}")
endforeach()
file(WRITE ${PROJECT_BINARY_DIR}/installed/copyright "${TERMS}")
install(FILES ${PROJECT_BINARY_DIR}/installed/copyright TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The culvert contributors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "moves records between HTTP APIs and data stores")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "culvert reads paged lists, polled endpoints, event streams and WebSockets,
and writes to files, SQLite, PostgreSQL, Kafka, Neo4j and other APIs.
This package has the command, and the C library with its header.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "ca-certificates, tzdata") # read at run time, but not linked
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
