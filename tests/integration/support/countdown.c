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

#ifdef SENDS
#include <sys/socket.h>

// The pause lets the sandbox act on all that it was sent before the end.
static void count_send(int file) {
  int family;
  socklen_t size = sizeof family;
  struct stat left;
  if (getsockopt(file, SOL_SOCKET, SO_DOMAIN, &family, &size) != 0 || family != AF_UNIX) return;
  if (stat(getenv("COUNTDOWN_FILE"), &left) == 0 && left.st_size == 0) usleep(100000);
  count();
}

ssize_t write(int file, const void *bytes, size_t length) {
  count_send(file);
  return ((ssize_t(*)(int, const void *, size_t))dlsym(RTLD_NEXT, "write"))(file, bytes, length);
}

ssize_t send(int file, const void *bytes, size_t length, int flags) {
  count_send(file);
  return ((ssize_t(*)(int, const void *, size_t, int))dlsym(RTLD_NEXT, "send"))(file, bytes, length, flags);
}
#endif
