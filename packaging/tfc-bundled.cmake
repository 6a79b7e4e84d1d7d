# The package's libraries need a newer libstdc++ and libgcc_s than the system may have. Named
# before the compiler's own, these are the ones that the linker takes.
target_link_libraries(tfc::runtime INTERFACE
  "${_tfc_libdir}libstdc++.so.6" "${_tfc_libdir}libgcc_s.so.1")
