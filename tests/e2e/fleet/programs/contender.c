// For ever: Lookup waits for a lock under which Refresh sleeps, while a third thread is idle.

#define _GNU_SOURCE
#include <pthread.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

__attribute__((noipa)) static void Refresh(void) {
  pthread_mutex_lock(&lock);
  usleep(30000);
  pthread_mutex_unlock(&lock);
  usleep(5000);
}

__attribute__((noipa)) static void Lookup(void) {
  pthread_mutex_lock(&lock);
  pthread_mutex_unlock(&lock);
  for (volatile int i = 0; i < 500000; ++i) continue;
  usleep(1000);
}

static void* KeepRefreshing(void* unused) {
  pthread_setname_np(pthread_self(), "refresher");
  for (;;) Refresh();
  return unused;
}

static void* Idle(void* unused) {
  static pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;
  static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
  pthread_mutex_lock(&own);
  for (;;) pthread_cond_wait(&never, &own);
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, KeepRefreshing, NULL);
  pthread_create(&thread, NULL, Idle, NULL);
  for (;;) Lookup();
}
