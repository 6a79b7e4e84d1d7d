classify = executable('classify', 'classify.cpp', kwargs: as_an_application)
