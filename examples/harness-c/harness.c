/* A test console as firmware would have it: no heap, a byte at a time, a line for a line.
 * On a board, getchar and puts go to the UART, and the job names [system.serial]. */
#include <stdio.h>
#include <string.h>

/* The code under test: a PIN lock that blocks after three wrong tries. */
static struct { int open, failures; } lock;

static const char *enter_pin(int pin) {
    if (lock.failures == 3) return "blocked";
    lock.open = pin == 1234;
    lock.failures = lock.open ? 0 : lock.failures + 1;
    return lock.open ? "open" : "wrong";
}

static const char *handle(const char *input) {
    if (!strcmp(input, "right")) return enter_pin(1234);
    if (!strcmp(input, "wrong")) return enter_pin(1111);
    if (!strcmp(input, "status")) return lock.open ? "open" : "locked";
    if (!strcmp(input, "reset")) return memset(&lock, 0, sizeof lock), "ok";
    return "unknown";
}

int main(void) {
    char line[16];
    size_t length = 0;
    for (int c; (c = getchar()) != EOF;) {
        if (c == '\n') {
            line[length] = '\0';
            length = 0;
            puts(handle(line));
            fflush(stdout);
        } else if (length < sizeof line - 1) {
            line[length++] = (char)c;
        }
    }
}
