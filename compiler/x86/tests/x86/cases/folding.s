; AVX-512
   40  vpmovzxbd zmm0, [rdi]
   46  vprold zmm1, zmm0, 0x8
   4d  vpandnd zmm2, zmm1, zmm0
   53  vpbroadcastd zmm3, [0x0]
   5d  vpternlogd zmm2, zmm3, dword bcst [rsi], 0xc8
   64  vpsllvd zmm1, zmm1, zmm2
   6a  vpcmpneqd k1, zmm1, zmm0
   71  vmovups zmm0{k1}{z}, zmm1
   77  kxnorq k1, k0, k0
   7c  kmovq k2, k1
   81  vxorps xmm1, xmm0, xmm0
   85  vpgatherdd zmm1{k2}, [rsi+zmm0*4]
   8c  vpmovdw [rdi], zmm1
   92  vzeroupper
   95  ret

; AVX2
   80  vpmovzxbd ymm0, [rdi]
   85  vpshufb ymm1, ymm0, [0x60]
   8e  vpandn ymm2, ymm1, ymm0
   92  vpbroadcastd ymm3, [rsi]
   97  vpor ymm2, ymm2, ymm3
   9b  vpand ymm2, ymm2, [0x40]
   a3  vpsllvd ymm1, ymm1, ymm2
   a8  vpcmpeqd ymm0, ymm1, ymm0
   ac  vpandn ymm0, ymm0, ymm1
   b0  vmovups ymm1, [0x20]
   b8  vmovups ymm2, ymm1
   bc  vxorps xmm3, xmm0, xmm0
   c0  vpgatherdd ymm3, [rsi+ymm0*4], ymm2
   c6  vpshufb ymm0, ymm3, [0x0]
   cf  vpermq ymm0, ymm0, 0x88
   d5  vmovups [rdi], xmm0
   d9  vzeroupper
   dc  ret
