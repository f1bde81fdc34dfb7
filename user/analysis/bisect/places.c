// SPDX-License-Identifier: LGPL-2.1-or-later
/* Groups the sites of a run into the places that a bisection chooses among. */
#include "analysis/bisect/blind_spots.h"
#include "analysis/bisect/places.h"
#include "base/hash.h"
#include "base/order.h"
#include "base/util.h"
#include "mode/guesses.h"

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
		sites[i].callers =
			hash_text(hash_frames(&location), sites[i].site.callee);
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

static bool on_one_line(const struct source_location *a,
			const struct source_location *b)
{
	return a->frames.items[0].file && !source_location_compare(a, b);
}

/* The place in @list that @site belongs to, which may be new. */
static struct place *find_place(place_list *list,
				const struct placed_site *site)
{
	struct place new = { .object = site->object->path,
			     .address = site->site.address };

	if (source_locate(site->object->source, new.address, &new.location))
		return NULL;
	array_for_each(old, list)
		if (!strcmp(old->object, new.object) &&
		    on_one_line(&old->location, &new.location)) {
			source_location_free(&new.location);
			return old;
		}
	if (!array_append(list, new))
		return &list->items[list->count - 1];
	source_location_free(&new.location);
	return NULL;
}

static int add_product(struct place *place, const struct placed_site *site)
{
	struct product new = { .address = site->site.product };
	int ret =
		source_locate(site->object->source, new.address, &new.location);
	bool is_known = ret || on_one_line(&new.location, &place->location);

	array_for_each(old, &place->products)
		is_known = is_known ||
			   on_one_line(&new.location, &old->location);
	if (!is_known && !(ret = array_append(&place->products, new)))
		return 0;
	source_location_free(&new.location);
	return ret;
}

static int add_call(struct place *place, const struct site_id *site)
{
	array_for_each(name, &place->calls)
		if (!strcmp(*name, site->callee))
			return 0;
	place->is_callee |= site->c_library;
	return text_list_add(&place->calls, "%s", site->callee);
}

static int add_notes(struct place *place)
{
	const struct source_frame *frame = place->location.frames.items;
	int ret = place->guesses & BIT(GUESS_CONVERSION) ?
			  blind_spot_of_conversion(frame, &place->notes) :
			  0;

	if (place->sites.items[0].is_cpuid)
		return text_list_add(
			&place->notes,
			place->sites.items[0].c_library ?
				"Here the C library asks for the processor's features, and the mode hides some. So the cause is another variant of a library function, such as sin() without FMA; 'fpmode bisect --libm=random' names a call whose last bit matters." :
				"Here the program asks for the processor's features, and the mode hides some. So the cause is in the code that it then chooses.");
	if (place->is_callee)
		return text_list_add(
			&place->notes,
			"This is %s() itself. Its callers cannot be told apart, as they go through a pointer or are linked statically.",
			place->calls.items[0]);
	return ret ?: blind_spot_of_conditions(frame, &place->notes);
}

int places_describe(struct places *places, const bool *chosen, place_list *list)
{
	struct place *place = NULL;
	size_t last = NO_PLACE;
	int ret = 0;

	array_for_each(site, &places->sites) {
		if (site->place == NO_PLACE || !chosen[site->place])
			continue;
		if (site->place != last)
			place = find_place(list, site);
		last = site->place;
		if (!place ||
		    (site->site.product && add_product(place, site)) ||
		    (*site->site.callee && add_call(place, &site->site)) ||
		    array_append(&place->sites, site->site))
			return -ENOMEM;
		place->guesses |= site->site.guesses;
	}
	array_for_each(each, list)
		ret = ret ?: add_notes(each);
	return ret;
}

void place_list_free(place_list *list)
{
	array_for_each(place, list) {
		source_location_free(&place->location);
		array_for_each(product, &place->products)
			source_location_free(&product->location);
		array_free(&place->products);
		array_free(&place->sites);
		text_list_free(&place->calls);
		text_list_free(&place->notes);
	}
	array_free(list);
}
