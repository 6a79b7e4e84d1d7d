#[[
tfc_install(TARGET [ONEDNN])

Installs a program or a plugin with all that it needs: libruntime, the plans of tfc_add_model that
are not embedded, in share/TARGET, the oneDNN back end if one of its plans uses that or ONEDNN is
given, and the licences of all these, in share/licenses/tfc. Call it after tfc_add_model.
]]
function(tfc_install target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "ONEDNN" "" "")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "tfc_install: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  include(GNUInstallDirs)

  install(TARGETS ${target})
  file(RELATIVE_PATH libraries "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
  get_target_property(type ${target} TYPE)
  if(NOT type STREQUAL EXECUTABLE)
    set(libraries .)
  endif()
  set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${libraries}")

  get_target_property(runtime tfc::runtime IMPORTED_LOCATION)
  get_target_property(runtime_type tfc::runtime TYPE)
  if(runtime_type STREQUAL SHARED_LIBRARY)
    install(FILES "${runtime}" TYPE LIB)
  endif()
  install(FILES "$<TARGET_PROPERTY:${target},TFC_LOOSE_PLANS>"
    DESTINATION "${CMAKE_INSTALL_DATADIR}/${target}")
  get_target_property(licences tfc::runtime TFC_LICENCES)
  install(DIRECTORY "${licences}" DESTINATION "${CMAKE_INSTALL_DATADIR}/licenses/tfc")

  # What a plan uses is known only once it is built.
  set(command "")
  if(TARGET tfc::tfc)
    get_target_property(command tfc::tfc IMPORTED_LOCATION)
  endif()
  get_property(plans TARGET ${target} PROPERTY TFC_PLANS)
  cmake_path(GET runtime PARENT_PATH source)
  string(CONFIGURE [[
    set(uses_onednn @arg_ONEDNN@)
    set(plans [=[@plans@]=])
    foreach(plan IN LISTS plans)
      execute_process(COMMAND [=[@command@]=] inspect "${plan}" --json
        OUTPUT_VARIABLE facts ERROR_QUIET COMMAND_ERROR_IS_FATAL ANY)
      string(JSON primitives LENGTH "${facts}" onednn_primitives)
      if(primitives GREATER 0)
        set(uses_onednn TRUE)
      endif()
    endforeach()
    if(uses_onednn)
      set(files [=[@source@/libtfc_onednn.so.1]=])
      if(EXISTS [=[@source@/tfc-onednn]=])
        list(APPEND files [=[@source@/tfc-onednn]=])
      endif()
      cmake_path(APPEND CMAKE_INSTALL_PREFIX [=[@CMAKE_INSTALL_LIBDIR@]=] OUTPUT_VARIABLE folder)
      file(INSTALL ${files} DESTINATION "${folder}")
    endif()
  ]] script @ONLY)
  install(CODE "${script}")
endfunction()
