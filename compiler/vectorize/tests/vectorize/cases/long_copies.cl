// How copies and fills are done, where arithmetic makes vectors worth while.
#define ID get_global_id(0)
#define WORK(ROW) for (int j = 0; j < n; j++) a[ID] += (ROW).at[j % 200] *= exp(a[ID])

typedef struct {
    float at[200];
} Row;

kernel void all_clear(global float *a, int n) {
    Row own = {0};
    WORK(own);
}

kernel void some_clear(global float *a, int n) {
    Row own;
    WORK(own);
    if (a[ID] > 0) own = (Row){0};
    WORK(own);
}

kernel void shared_source(global float *a, constant Row *first, int n) {
    Row own = *first;
    WORK(own);
}

kernel void records(global float *a, global Row *to, global const Row *from) {
    to[ID] = from[ID];
    a[ID] = exp(a[ID]);
}

kernel void staged(global float *a) {
    local float stage[1024];
    event_t done = async_work_group_copy(stage, a, 1024, 0);
    wait_group_events(1, &done);
    a[ID] = stage[get_local_id(0)];
}

// A short array is cleared by straight code, in words, so that its elements stay adjacent.
typedef struct {
    float at[100];
} ShortRow;

kernel void short_row(global float *a, int n) {
    ShortRow own;
    for (int j = 0; j < n; j++) {
        if (j % 7 == 0) own = (ShortRow){0};
        a[ID] += own.at[j % 100] += exp(a[ID]);
    }
}
