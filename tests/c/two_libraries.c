/* Links the test-hooks build of rimeid and another Rust static library. Each must catch its own panic. */
#include <assert.h>
#include <rimeid.h>
#include <string.h>

int catch_own_panic(void);
rimeid_status rimeid_panic_for_test(void);

int main(void) {
    int64_t id;
    assert(catch_own_panic() == 42);
    assert(rimeid_panic_for_test() == RIMEID_INTERNAL && strstr(rimeid_last_error(), "deliberate test panic"));
    assert(rimeid_next_id(&id) == RIMEID_OK);
}
