#[[
tfc_add_model(TARGET MODEL path [MEMBER name] [WEIGHTS_FILE path] [NAME name] [CLASS name]
              [INPUTS x=1x224x224x3...] [OUTPUTS y...]
              [DIMS n=1..512...] [BOUNDS [node=]n...] [STREAMS name=axis...]
              [ISA name...] [THREADS n]
              [PRECISION f32|bf16|int8] [WEIGHTS f16|bf16|int8|int4]
              [CALIBRATE x=samples.npy...] [MAX_ERROR e] [OPTIONS flag...] [EMBED])

Compiles the model to TARGET.models/NAME.plan in the current build folder whenever it or its samples
change, lets TARGET include NAME.hpp, and links it to the runtime.
MEMBER chooses a model in a bundle. NAME defaults to that or to the model's, less its extension.
The plan is for the architecture of the runtime. For AArch64, names of x86 in ISA are passed over.
Call it in the folder that defines TARGET. A custom command may generate the model or the samples.
]]
function(tfc_add_model target)
  cmake_parse_arguments(PARSE_ARGV 1 arg
    "EMBED" "MODEL;MEMBER;WEIGHTS_FILE;NAME;CLASS;THREADS;PRECISION;WEIGHTS;MAX_ERROR"
    "INPUTS;OUTPUTS;DIMS;BOUNDS;STREAMS;ISA;CALIBRATE;OPTIONS")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "tfc_add_model: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  if(NOT DEFINED arg_MODEL)
    message(FATAL_ERROR "tfc_add_model: name the model with MODEL")
  endif()
  if(NOT TARGET tfc::tfc)
    message(FATAL_ERROR "tfc_add_model: this package of tfc has no compiler; put the bin/ of the "
      "package for x86-64 on the PATH, or name its tfc with -DTFC_EXECUTABLE=")
  endif()

  get_filename_component(model "${arg_MODEL}" ABSOLUTE)
  if(NOT DEFINED arg_NAME AND DEFINED arg_MEMBER)
    get_filename_component(arg_NAME "${arg_MEMBER}" NAME_WLE)
  elseif(NOT DEFINED arg_NAME)
    get_filename_component(arg_NAME "${model}" NAME_WLE)
  endif()
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}.models")
  set(stem "${folder}/${arg_NAME}")
  set(outputs "${stem}.plan")

  list(TRANSFORM arg_INPUTS PREPEND --input=)
  list(TRANSFORM arg_OUTPUTS PREPEND --output=)
  list(TRANSFORM arg_DIMS PREPEND --dim=)
  list(TRANSFORM arg_STREAMS PREPEND --stream=)
  list(TRANSFORM arg_BOUNDS PREPEND --bound=)
  set(flags ${arg_INPUTS} ${arg_OUTPUTS} ${arg_DIMS} ${arg_BOUNDS} ${arg_STREAMS})
  if(DEFINED arg_MEMBER)
    list(APPEND flags "--member=${arg_MEMBER}")
  endif()
  get_target_property(architecture tfc::runtime TFC_ARCHITECTURE)
  if(architecture STREQUAL "aarch64")
    list(FILTER arg_ISA EXCLUDE REGEX "^(avx|x86-64$|native$)")
    if(NOT arg_ISA)
      set(arg_ISA aarch64)
    endif()
  endif()
  if(DEFINED arg_ISA)
    list(JOIN arg_ISA "," isas)
    list(APPEND flags --isa ${isas})
  endif()
  if(DEFINED arg_THREADS)
    list(APPEND flags --threads ${arg_THREADS})
  endif()
  if(DEFINED arg_PRECISION)
    list(APPEND flags --precision ${arg_PRECISION})
  endif()
  if(DEFINED arg_WEIGHTS)
    list(APPEND flags --weights ${arg_WEIGHTS})
  endif()
  if(DEFINED arg_MAX_ERROR)
    list(APPEND flags --max-error ${arg_MAX_ERROR})
  endif()
  set(samples "")
  foreach(assignment IN LISTS arg_CALIBRATE)
    if(NOT assignment MATCHES "^([^=]+)=(.+)$")
      message(FATAL_ERROR "tfc_add_model: CALIBRATE takes NAME=FILE.npy, not ${assignment}")
    endif()
    get_filename_component(path "${CMAKE_MATCH_2}" ABSOLUTE)
    list(APPEND flags "--calibrate=${CMAKE_MATCH_1}=${path}")
    list(APPEND samples "${path}")
  endforeach()
  set(weights_file "")
  if(DEFINED arg_WEIGHTS_FILE)
    get_filename_component(weights_file "${arg_WEIGHTS_FILE}" ABSOLUTE)
    list(APPEND flags "--weights-file=${weights_file}")
  endif()
  if(DEFINED arg_CLASS)
    list(APPEND flags --class ${arg_CLASS})
  endif()
  if(arg_EMBED)
    get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
    if(CXX IN_LIST languages)
      set(source "${stem}.plan.cpp")
    else()
      set(source "${stem}.plan.c")
    endif()
    list(APPEND flags --embed "${source}")
    list(APPEND outputs "${source}")
    # Link-time optimization does not see the symbols that assembly defines.
    set_source_files_properties("${source}" PROPERTIES
      COMPILE_OPTIONS -fno-lto SKIP_UNITY_BUILD_INCLUSION ON)
  endif()

  # As a byproduct, the header keeps its time when only the weights change.
  add_custom_command(
    OUTPUT ${outputs}
    BYPRODUCTS "${stem}.hpp"
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}"
    COMMAND tfc::tfc compile "${model}" -o "${stem}.plan" --header "${stem}.hpp"
            --depfile "${stem}.d" ${flags} ${arg_OPTIONS}
    # CMake would take these escapes, which are for Make, as separators of folders.
    COMMAND sed -i [[s/\\\([:%|]\)/\1/g]] "${stem}.d"
    DEPENDS tfc::tfc ${samples} ${weights_file}
    DEPFILE "${stem}.d"
    COMMENT "Compiling the model ${arg_NAME}"
    VERBATIM)
  # The rule that makes the model may come later in this folder.
  cmake_language(EVAL CODE
    "cmake_language(DEFER CALL _tfc_depend_on_generated [==[${stem}.plan]==] [==[${model}]==])")
  target_sources(${target} PRIVATE ${outputs})
  # For tfc_install.
  set_property(TARGET ${target} APPEND PROPERTY TFC_PLANS "${stem}.plan")
  if(NOT arg_EMBED)
    set_property(TARGET ${target} APPEND PROPERTY TFC_LOOSE_PLANS "${stem}.plan")
  endif()
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${folder}>")
  # Unlike target_link_libraries, this suits a target that uses either of its signatures.
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES tfc::runtime)
  set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES tfc::runtime)
endfunction()

# The depfile names the model only after a first build, which must already wait for it.
function(_tfc_depend_on_generated plan model)
  foreach(file IN ITEMS "${model}" "${model}/saved_model.pb" "${model}/saved_model.pbtxt")
    get_source_file_property(is_generated "${file}" GENERATED)
    if(is_generated)
      add_custom_command(OUTPUT "${plan}" APPEND DEPENDS "${file}")
    endif()
  endforeach()
endfunction()
