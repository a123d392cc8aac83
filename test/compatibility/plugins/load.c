// usage: load local|global PLUGIN...
// Has no stub of its own. Gives each plugin a buffer from each of the others.
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int main(int count, char **words) {
  const int mode = RTLD_NOW | (strcmp(words[1], "global") == 0 ? RTLD_GLOBAL : RTLD_LOCAL);
  for (int last = 2; last < count; ++last)
    for (int other = 2; other <= last; ++other)
      for (int turn = 0; turn < 2; ++turn) {
        void *maker = dlopen(words[turn == 0 ? other : last], mode);
        void *user = dlopen(words[turn == 0 ? last : other], mode);
        if (maker == NULL || user == NULL)
          return puts(dlerror()), 1;
        void *(*make_ones)(void) = NULL;
        int (*twice_the_sum)(void *) = NULL;
        *(void **)&make_ones = dlsym(maker, "make_ones");
        *(void **)&twice_the_sum = dlsym(user, "twice_the_sum");
        const int sum = twice_the_sum(make_ones());
        if (sum != 16)
          return printf("%s and %s give %d\n", words[other], words[last], sum), 1;
      }
  return 0;
}
