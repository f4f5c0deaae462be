// A running sum over a work group of 256. Every thread must call it, and only once.
shared uint running[16][17], row_sums[16];  // the odd length keeps the rows in different memory banks

// The sum of the values of the threads before this one.
uint sum_before(uint value, out uint total) {
    uint row = THREAD >> 4, column = THREAD & 15u;
    running[row][column] = value;
    barrier();
    if (THREAD < 16u) {
        uint sum = 0u;
        for (uint at = 0u; at < 16u; at++) running[THREAD][at] = sum += running[THREAD][at];
        row_sums[THREAD] = sum;
    }
    barrier();
    uint before = running[row][column] - value;
    total = 0u;
    for (uint at = 0u; at < 16u; at++) {
        before += at < row ? row_sums[at] : 0u;
        total += row_sums[at];
    }
    return before;
}
