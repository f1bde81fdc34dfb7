// SPDX-License-Identifier: LGPL-2.1-or-later
/* Groups the sites of a run into the places that a bisection chooses among. */
#include "analysis/bisect/places.h"
#include "base/hash.h"
#include "base/order.h"

static struct source *open_source(const struct site_object *object)
{
	bool in_place = object->fd < 0 ||
			site_object_id(object->path) == object->id;

	return source_open(object->fd, in_place ? object->path : NULL);
}

/* Zero for the sites of one line. */
static int compare_lines(const struct placed_site *a,
			 const struct placed_site *b)
{
	if (a->object != b->object)
		return a->object < b->object ? -1 : 1;
	if (!a->file && !b->file)
		return BY(site.address);
	if (!a->file || !b->file)
		return a->file ? -1 : 1;
	return strcmp(a->file, b->file) ?: BY(line);
}

static int compare_copies(const struct placed_site *a,
			  const struct placed_site *b)
{
	return compare_lines(a, b) ?: BY(callers);
}

DEFINE_ORDER(by_place, struct placed_site,
	     compare_copies(a, b) ?: site_order(&a->site, &b->site))

static void number_places(struct places *places)
{
	const struct placed_site *last = NULL;

	array_sort(&places->sites, by_place);
	places->count = 0;
	array_for_each(site, &places->sites) {
		if (site->place == NO_PLACE)
			continue;
		places->count += !last || compare_copies(last, site);
		site->place = places->count - 1;
		last = site;
	}
}

void places_reset(struct places *places)
{
	array_for_each(site, &places->sites)
		site->place = site->callers = 0;
	number_places(places);
}

int places_init(struct places *places, const site_list *sites,
		site_objects *objects)
{
	const struct site_object *last = objects->items;

	array_for_each(object, objects)
		object->source = open_source(object);
	array_for_each(site, sites) {
		struct placed_site new = { .site = *site };

		/* Every site's object is among them. */
		if (last->id != site->object)
			for (last = objects->items; last->id != site->object;)
				last++;
		new.object = last;
		new.line = source_line(new.object->source, site->address,
				       &new.file);
		if (array_append(&places->sites, new))
			return -ENOMEM;
	}
	places_reset(places);
	return 0;
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
	return text ? hash_bytes(hash, text, strlen(text)) : hash;
}

static uint64_t hash_frames(const struct source_location *location)
{
	uint64_t hash = 0;

	array_for_each(frame, &location->frames)
		hash = hash_text(hash_text(hash + frame->line, frame->file),
				 frame->function);
	return hash;
}

static int find_callers(struct placed_site *sites, size_t count)
{
	for (size_t i = 0; i < count && count > 1; i++) {
		struct source_location location;

		if (source_locate(sites[i].object->source,
				  sites[i].site.address, &location))
			return -ENOMEM;
		sites[i].callers = hash_frames(&location);
		source_location_free(&location);
	}
	return 0;
}

int places_refine(struct places *places, const bool *chosen, bool others_on)
{
	struct placed_site *sites = places->sites.items;
	int ret = 0;

	for (size_t i = 0, end; !ret && i < places->sites.count; i = end) {
		size_t place = sites[i].place;

		for (end = i;
		     end < places->sites.count && sites[end].place == place;
		     end++) {
			sites[end].on = others_on;
			if (!chosen[place])
				sites[end].place = NO_PLACE;
		}
		if (chosen[place])
			ret = find_callers(sites + i, end - i);
	}
	number_places(places);
	return ret;
}

int places_select(const struct places *places, const bool *chosen, bool value,
		  site_list *sites)
{
	sites->count = 0;
	array_for_each(site, &places->sites) {
		bool on = site->on;

		if (site->place != NO_PLACE)
			on = chosen[site->place] == value;
		if (on && array_append(sites, site->site))
			return -ENOMEM;
	}
	array_sort(sites, site_order);
	return 0;
}

static bool repeats_a_line(const place_list *list, const struct place *last)
{
	for (const struct place *place = list->items; place < last; place++)
		if (last->location.frames.items[0].file &&
		    !strcmp(place->object, last->object) &&
		    !source_location_compare(&place->location, &last->location))
			return true;
	return false;
}

int places_describe(struct places *places, const bool *chosen, place_list *list)
{
	size_t last = NO_PLACE;

	array_for_each(site, &places->sites) {
		struct place *place;

		if (site->place == NO_PLACE || site->place == last ||
		    !chosen[site->place])
			continue;
		last = site->place;
		place = array_push(list);
		if (!place)
			return -ENOMEM;
		place->address = site->site.address;
		place->object = site->object->path;
		if (source_locate(site->object->source, place->address,
				  &place->location))
			return -ENOMEM;
		if (repeats_a_line(list, place))
			source_location_free(
				&list->items[--list->count].location);
	}
	return 0;
}

void place_list_free(place_list *list)
{
	array_for_each(place, list)
		source_location_free(&place->location);
	array_free(list);
}
