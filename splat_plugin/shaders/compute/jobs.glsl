// A job is a segment of a bin's list. Jobs wait in queues, the longest first, so that none holds up the end.
#include "lists.glsl"

struct Job { uint bin, segment, first, count; };  // the last two are of the whole list
layout(std430, binding = 7) restrict buffer Jobs { uvec4 jobs[]; };

// Blending takes a stretch of several segments at a time, and passes over the jobs for the rest of them.
const uint STRETCH = SEGMENTS_TOGETHER * SEGMENT;

// Segments after a list's first have a queue of their own, behind the longest first ones, which may make them needless.
const uint LATER_QUEUE = 2u;

uint queue_for(uint count) {
    uint queue = (STRETCH - min(count, STRETCH)) * (QUEUES - 1u) / (STRETCH + 1u);
    return queue + uint(queue >= LATER_QUEUE);
}

// Only the later queue can be longer than there are bins, so it lies last.
uint start_of(uint queue) { return (queue + QUEUES - 1u - LATER_QUEUE) % QUEUES * bin_counts.x * bin_counts.y; }

uint queue_length(uint queue) { return settled.queue_lengths[queue / 4u][queue % 4u]; }

Job job_at(uint at) {
    uvec4 job = jobs[at];
    return Job(job.x, job.y, job.z, job.w);
}

bool find_job(uint number, out Job job) {
    uint at = NONE;
    for (uint queue = 0u; queue < QUEUES; queue++) {
        uint count = queue_length(queue);
        if (number < count) at = start_of(queue) + number;
        number -= count;
    }
    job = job_at(at == NONE ? 0u : at);
    return at != NONE;
}
