// A running sum over a work group of SUM_SIDE squared: it gives that of the threads before this one.
// Every thread must call it.
shared uint running[SUM_SIDE][SUM_SIDE + 1], row_sums[SUM_SIDE];  // the odd length spreads rows over memory banks

uint sum_before(uint value, out uint total) {
    uint row = THREAD / SUM_SIDE, column = THREAD % SUM_SIDE;
    running[row][column] = value;
    barrier();
    if (THREAD < SUM_SIDE) {
        uint sum = 0u;
        for (uint at = 0u; at < SUM_SIDE; at++) running[THREAD][at] = sum += running[THREAD][at];
        row_sums[THREAD] = sum;
    }
    barrier();
    uint before = running[row][column] - value;
    total = 0u;
    for (uint at = 0u; at < SUM_SIDE; at++) {
        before += at < row ? row_sums[at] : 0u;
        total += row_sums[at];
    }
    return before;
}
