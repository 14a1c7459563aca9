/* Gives accesses and branches to the model, and lists the incidents. */
#include "lib/model/steps.h"

#include "lib/model/weights.h"

_Static_assert(sizeof(struct spot) == sizeof(uint32_t), "compiled code passes it as a number");

static void add_incident(struct replay *replay, struct spot spot, struct model_miss miss)
{
    if (replay->incident_count < REPLAY_INCIDENTS_MAX)
        replay->incidents[replay->incident_count++] = (struct incident){
            .word = replay->word - spot.words_back,
            .row = FIELD_GET(TRACED_ROWS, replay->sums.tallies) - (spot.words_back > 0),
            .place = spot.place,
            .signal = miss.signal,
            .cycles = miss.cycles,
        };
}

static inline void itemise(struct replay *replay, struct spot spot, struct model_miss miss)
{
    if (replay->itemises && miss.signal)
        add_incident(replay, spot, miss);
}

void step_fetch(struct replay *replay, struct spot spot, uint64_t line)
{
    struct model *model = &replay->model;

    if (!caches_hit_by_hint(&model->code, line, model->data.now))
        itemise(replay, spot, model_search_code(model, line));
}

static inline void check_page(struct replay *replay, struct spot spot, uint64_t line,
                              unsigned incident)
{
    uint64_t page = line / (PAGE_BYTES / CACHE_LINE_BYTES);
    uint64_t *known = &replay->known_pages[page % REPLAY_KNOWN_PAGES];

    if (*known != page + 1)
        add_incident(replay, spot, (struct model_miss){ incident, 0 });
    *known = page + 1;
}

void step_access(struct replay *replay, struct spot spot, uint64_t vaddr)
{
    struct model *model = &replay->model;
    struct cache_lines lines = cache_lines_of(vaddr, spot.size_bytes);

    if (caches_hit_lines(&model->data, lines, model->data.now))
        return;
    check_page(replay, spot, lines.first, INCIDENT_PAGE);
    if (lines.last != lines.first)
        check_page(replay, spot, lines.last, INCIDENT_NEXT_PAGE);
    itemise(replay, spot, model_search_data(model, lines, spot.kind));
}

void step_mispredict(struct replay *replay, struct spot spot)
{
    model_count_mispredicts(&replay->model, 1);
    itemise(replay, spot, (struct model_miss){ MODEL_MISPREDICT, COST_MISPREDICT });
}
