# Each tests/fuzz/NAME.c is a libFuzzer program, which `make fuzz` builds with clang and
# CULVERT_FUZZ. Other builds only say how to compile them, for clang-tidy.
option(CULVERT_FUZZ "Build for libFuzzer, which needs clang" OFF)
if(CULVERT_FUZZ)
  # Loops over empty lists add 0 to NULL, which only clang reports, and C2y defines.
  target_compile_options(core PUBLIC -fsanitize=fuzzer-no-link -fno-sanitize=pointer-overflow)
  target_compile_definitions(core PUBLIC CV_FUZZING)
endif()

add_custom_target(fuzzers)
file(GLOB FUZZ_SOURCES CONFIGURE_DEPENDS tests/fuzz/*.c)
foreach(source ${FUZZ_SOURCES})
  get_filename_component(name ${source} NAME_WE)
  add_executable(fuzz-${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(fuzz-${name} PRIVATE core -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz-${name})
endforeach()
target_link_options(fuzz-config PRIVATE -Wl,--wrap=cv_file_read)
