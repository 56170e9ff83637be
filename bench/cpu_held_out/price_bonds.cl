// The curve has a rate for each whole year, and is linear between them.
float rate_at(global const float *curve, int years, float time) {
    int year = min((int)time, years - 2);
    return mix(curve[year], curve[year + 1], time - year);
}

// The present value of bonds that pay a coupon twice a year. Each core has a run of them.
kernel void price_bonds(global float *prices, global const float *maturities, global const float *coupons, int count,
                        global const float *curve, int years) {
    int block = (count + get_global_size(0) - 1) / get_global_size(0), first = get_global_id(0) * block;
    for (int bond = first; bond < min(first + block, count); bond++) {
        float price = 0, payment = 100 + coupons[bond] / 2;
        for (float time = maturities[bond]; time > 0; time -= 0.5f) {
            price += payment * exp(-rate_at(curve, years, time) * time);
            payment = coupons[bond] / 2;
        }
        prices[bond] = price;
    }
}
