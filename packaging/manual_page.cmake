# Writes the man page from the --help output: cmake -Dprogram=FILE -Dpage=FILE -Dversion=TEXT -P manual_page.cmake

function(append_help)
    execute_process(COMMAND ${program} ${ARGN} --help OUTPUT_VARIABLE help COMMAND_ERROR_IS_FATAL ANY)
    string(REPLACE "${program}" opscope help "${help}")
    string(REGEX REPLACE "\n\n+" "\n\n" help "${help}")
    string(REPLACE "\n" "\n\\&" escaped "${help}")
    string(REPLACE "-" "\\-" escaped "${escaped}")
    file(APPEND ${page} ".nf\n${escaped}\n.fi\n")
    set(help "${help}" PARENT_SCOPE)
endfunction()

file(WRITE ${page} ".TH OPSCOPE 1 \"\" \"Opscope ${version}\"
.SH NAME
opscope \\- inspect and run ONNX and PaddlePaddle models
.SH DESCRIPTION
")
append_help()
string(REGEX MATCHALL "\n  [a-z]+ " commands "${help}")
foreach(command IN LISTS commands)
    string(STRIP ${command} command)
    file(APPEND ${page} ".SH \"opscope ${command}\"\n")
    append_help(${command})
endforeach()
file(APPEND ${page} ".SH \"SEE ALSO\"\nThe manual in share/doc/opscope/docs.\n")
