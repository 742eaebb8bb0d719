# What `make install` and `make deb` put in place.
include(GNUInstallDirs)

install(TARGETS culvert culvert-shared)
install(FILES ${PROJECT_BINARY_DIR}/libculvert.a TYPE LIB)
install(FILES include/culvert.h TYPE INCLUDE)
