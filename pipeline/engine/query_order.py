"""The queries of each format, in the order in which they run. The calls of those in one tuple share a wave."""

from dataclasses import dataclass

from pipeline.explain import (
    declared_queries,
    differences,
    events,
    guide_pages,
    link_targets,
    overview,
    own_pages,
    page_queries,
    plan,
    pointers,
    relations,
    source_notes,
    steering,
    subjects,
)
from pipeline.explain.overview import choose_main
from pipeline.index import areas
from pipeline.index import format1_index as index
from pipeline.link import format1, shared_queries
from pipeline.link.tables import CONNECTION_PAGES, SOURCE_PAGES, SUB_PAGES, TOPIC_PAGES, PageFamily
from pipeline.lint import review
from pipeline.search import catalog
from pipeline.store.queries import Query

Turn = Query | tuple[Query, ...] | PageFamily


@dataclass(frozen=True)
class Order:
    summarize: Query
    plan: list[Turn]
    """The queries up to the naming of source and topic pages."""
    write: list[Turn]
    lay_out_source: Query
    lay_out: list[Turn]
    index: list[Turn]

    def turns(self) -> list[Turn]:
        return [self.summarize, *self.plan, *REVIEW, *self.write, self.lay_out_source, *self.lay_out, *self.index]


REVIEW: list[Turn] = [
    shared_queries.revive_answers,
    catalog.stamp_for_search,
    review.review_source,
    review.review_topic,
    review.review_title,
]
"""These queries need no article, so the search index can be written while the articles are awaited."""

ORDERS = {
    1: Order(
        summarize=format1.summarize,
        plan=[
            *(shared_queries.hint, format1.gather, format1.pair_claims, format1.judge, format1.settle),
            *(format1.earn_page, SOURCE_PAGES, TOPIC_PAGES, format1.name_topic, format1.name_source),
        ],
        write=[(format1.write, format1.connect), CONNECTION_PAGES],
        lay_out_source=format1.lay_out_source,
        lay_out=[
            format1.lay_out_connection,
            format1.lay_out_topic,
            format1.lay_out_answer,
            shared_queries.finishing(None),
        ],
        index=[index.index_topics],
    ),
    2: Order(
        summarize=source_notes.summarize,
        plan=[
            # Subjects and areas
            *(steering.match_settings, steering.place_corrections, steering.steer, steering.report_unmatched),
            *(subjects.list_mentions, subjects.tell_senses, plan.propose_area),
            (subjects.group_senses, plan.name_areas),
            *(plan.file_source, subjects.place_mentions, subjects.file_claims, subjects.describe_subject),
            # Differences
            *(differences.list_own_work, differences.cut_project, differences.cut_subject, differences.choose_runs),
            *(differences.pack_small_sets, differences.compare, differences.settle),
            # Pages, and the names that link to them
            *(plan.count_leads, plan.find_whole, plan.earn_page, SOURCE_PAGES, TOPIC_PAGES),
            *(link_targets.list_names, link_targets.name_subject, link_targets.name_source),
        ],
        write=[
            *(relations.pair_subjects, relations.weigh_pair),
            *(events.list_dated, events.size_date, events.cut_stretches, events.cut_periods),
            (page_queries.write, relations.write_relation, events.find_events, declared_queries.write_declared),
            *(CONNECTION_PAGES, SUB_PAGES),
        ],
        lay_out_source=page_queries.lay_out_source,
        lay_out=[
            *(own_pages.list_own_page, guide_pages.page_timeline, guide_pages.page_disputes),
            *(guide_pages.lay_out_timeline, guide_pages.lay_out_disputes, guide_pages.lay_out_contents),
            *(page_queries.lay_out_relation, page_queries.lay_out_subject, page_queries.lay_out_answer),
            *(pointers.find_old_paths, pointers.lay_out_pointer),
            *(declared_queries.lay_out_report, declared_queries.lay_out_roll, catalog.stamp_report),
            *(choose_main, overview.tally_sources, page_queries.sum_up, shared_queries.finishing(40)),
        ],
        index=[*areas.QUERIES],
    ),
}
