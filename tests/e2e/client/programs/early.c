extern int early_blocks;

int main(void) { return early_blocks == 7 ? 0 : 1; }
