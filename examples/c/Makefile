# make && ./classify digits.plan < ../digits/samples.txt
all: classify digits.plan

classify: classify.c
	$(CC) $(CFLAGS) $< -o $@ $$(pkg-config --cflags --libs tfc-runtime)

digits.plan: ../digits/digits.pb
	tfc compile $< -o $@

.PHONY: all
