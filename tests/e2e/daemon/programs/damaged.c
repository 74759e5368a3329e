// A library whose file a test damages.

void CallBack(void (*function)(long), long argument) {
  function(argument);
  __asm__ volatile("");
}
