// Preloaded into the server. Each sync, rename, link or removal takes a byte off the file that
// COUNTDOWN_FILE names, and the one that finds it empty kills the server before it takes effect.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

__attribute__((constructor)) static void spare_children(void) { unsetenv("LD_PRELOAD"); }

static void count(void) {
  const char *countdown = getenv("COUNTDOWN_FILE");
  struct stat left;
  if (stat(countdown, &left) == 0 && truncate(countdown, left.st_size - 1) != 0) kill(getpid(), SIGKILL);
}

#define STAGE(name, parameters, arguments) \
  int name parameters { \
    count(); \
    return ((int(*) parameters)dlsym(RTLD_NEXT, #name))arguments; \
  }

STAGE(fsync, (int file), (file))
STAGE(fdatasync, (int file), (file))
STAGE(rename, (const char *from, const char *to), (from, to))
STAGE(link, (const char *from, const char *to), (from, to))
STAGE(unlink, (const char *path), (path))
